import Select from "react-select";
import Creatable from "react-select/creatable";
import { render } from "./common/react.jsx";
import { FRUITS, state } from "./common/state.js";

const options = FRUITS.map((value) => ({ value, label: value }));
render(() => (
  <div style={{ display: "grid", gap: 12, width: 400 }}>
    <Select aria-label="Fruit" options={options} defaultValue={options[0]} isSearchable={false} onChange={(o) => (state.fruit = o.value)} />
    <Select aria-label="Snack" options={options} onChange={(o) => (state.snack = o.value)} />
    <Creatable aria-label="Basket" options={options} isMulti onChange={(all) => (state.basket = all.map((o) => o.value))} />
  </div>
));
