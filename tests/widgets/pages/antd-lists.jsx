import * as A from "antd";
import { render } from "./common/react.jsx";
import { PARTS } from "./common/state.js";

const options = PARTS.map(({ name }) => ({ value: name, label: name }));
const branches = [{ key: "tools", title: "Tools", children: [{ key: "saw", title: "Saw" }, { key: "file", title: "File" }] }];
render(() => (
  <A.Flex vertical gap={16} style={{ width: 400 }}>
    <A.Select aria-label="Part" defaultValue="Bolt" options={options} />
    <A.Input aria-label="Code" status="error" />
    <A.Tree checkable treeData={branches} defaultExpandAll defaultCheckedKeys={["saw"]} />
    <A.Steps current={1} items={[{ title: "Cart" }, { title: "Pay" }]} />
    <A.Button onClick={() => A.message.error("Out of stock", 1)}>Order</A.Button>
  </A.Flex>
));
