import * as A from "antd";
import { render, useField } from "./common/react.jsx";
import { FRUITS, PARTS, state } from "./common/state.js";

const options = FRUITS.map((value) => ({ value, label: value }));
const columns = [{ title: "Part", dataIndex: "name" }, { title: "Qty", dataIndex: "qty", sorter: (a, b) => a.qty - b.qty }];
const initial = { name: "old", count: 1, fruit: "Apple", basket: [], agree: false, alerts: false, size: "Small", volume: 30 };
Object.assign(state, initial);
render(() => {
  const [open, setOpen] = useField("open", false);
  const note = (changed) => Object.assign(state, changed, changed.day && { day: changed.day.format("YYYY-MM-DD") });
  return (
    <A.Flex gap={40}>
      <A.Form initialValues={initial} onValuesChange={note} style={{ width: 400 }}>
        <A.Form.Item label="Name" name="name" rules={[{ required: true }]}><A.Input /></A.Form.Item>
        <A.Form.Item label="Count" name="count"><A.InputNumber /></A.Form.Item>
        <A.Form.Item label="Fruit" name="fruit"><A.Select options={options} /></A.Form.Item>
        <A.Form.Item label="Basket" name="basket"><A.Select mode="multiple" options={options} /></A.Form.Item>
        <A.Form.Item label="Day" name="day"><A.DatePicker /></A.Form.Item>
        <A.Form.Item name="agree" valuePropName="checked"><A.Checkbox>Agree</A.Checkbox></A.Form.Item>
        <A.Checkbox indeterminate>Some</A.Checkbox>
        <A.Form.Item label="Alerts" name="alerts"><A.Switch /></A.Form.Item>
        <A.Form.Item name="size"><A.Radio.Group optionType="button" options={["Small", "Large"]} /></A.Form.Item>
        <A.Form.Item name="volume"><A.Slider ariaLabelForHandle="Volume" /></A.Form.Item>
        <A.Button onClick={() => setOpen(true)}>Edit</A.Button>
      </A.Form>
      <div>
        <A.Tabs onChange={(tab) => (state.tab = tab)} items={["First", "Second"].map((key) => ({ key, label: key }))} />
        <A.Table rowKey="id" columns={columns} dataSource={PARTS.slice(0, 6)} pagination={{ pageSize: 3 }}
          onChange={(page, _, by) => Object.assign(state, { page: page.current, sort: by.order })} />
      </div>
      <A.Modal title="Keep the changes?" open={open} okText="Save" onCancel={() => setOpen(false)}
        onOk={() => (setOpen(false), (state.saved = true), A.message.success("Saved", 1))} />
    </A.Flex>
  );
});
