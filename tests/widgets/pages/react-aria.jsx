import * as R from "react-aria-components";
import { render } from "./common/react.jsx";
import { FRUITS, state } from "./common/state.js";

const set = (name) => (value) => (state[name] = value);
const list = (
  <R.Popover style={{ background: "white" }}>
    <R.ListBox>{FRUITS.map((each) => <R.ListBoxItem key={each} id={each}>{each}</R.ListBoxItem>)}</R.ListBox>
  </R.Popover>
);
render(() => (
  <div style={{ display: "grid", gap: 12, width: 400 }}>
    <R.TextField defaultValue="old" onChange={set("name")}><R.Label>Name</R.Label><R.Input /></R.TextField>
    <R.NumberField defaultValue={1} onChange={set("price")} formatOptions={{ style: "currency", currency: "USD" }}>
      <R.Label>Price</R.Label><R.Input />
    </R.NumberField>
    <R.Select defaultSelectedKey="Apple" onSelectionChange={set("fruit")}>
      <R.Label>Fruit</R.Label><R.Button><R.SelectValue /></R.Button>{list}
    </R.Select>
    <R.ComboBox onSelectionChange={set("snack")}><R.Label>Snack</R.Label><R.Input /><R.Button>▼</R.Button>{list}</R.ComboBox>
    <R.DateField onChange={(day) => (state.day = day?.toString())}>
      <R.Label>Day</R.Label><R.DateInput>{(segment) => <R.DateSegment segment={segment} />}</R.DateInput>
    </R.DateField>
    <R.Checkbox onChange={set("agree")}>Agree</R.Checkbox>
    <R.Switch onChange={set("alerts")}>Alerts</R.Switch>
    <R.RadioGroup aria-label="Size" defaultValue="Small" onChange={set("size")}>
      <R.Radio value="Small">Small</R.Radio><R.Radio value="Large">Large</R.Radio>
    </R.RadioGroup>
    <R.Slider defaultValue={30} onChange={set("volume")}>
      <R.Label>Volume</R.Label>
      <R.SliderTrack style={{ height: 20, background: "#ddd" }}>
        <R.SliderThumb style={{ width: 20, height: 20, top: 10, background: "#333" }} />
      </R.SliderTrack>
    </R.Slider>
    <R.Tabs onSelectionChange={set("tab")}>
      <R.TabList aria-label="Pages"><R.Tab id="First">First</R.Tab><R.Tab id="Second">Second</R.Tab></R.TabList>
      <R.TabPanel id="First">One</R.TabPanel><R.TabPanel id="Second">Two</R.TabPanel>
    </R.Tabs>
    <R.MenuTrigger>
      <R.Button>More</R.Button>
      <R.Popover style={{ background: "white" }}>
        <R.Menu onAction={set("command")}><R.MenuItem id="Rename">Rename</R.MenuItem><R.MenuItem id="Archive">Archive</R.MenuItem></R.Menu>
      </R.Popover>
    </R.MenuTrigger>
  </div>
));
