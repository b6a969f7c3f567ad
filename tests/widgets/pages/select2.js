import jQuery from "jquery";
import install from "select2";
import "select2/dist/css/select2.css";
import { FRUITS, main, state } from "./common/state.js";

install(window, jQuery);
const options = FRUITS.map((each) => `<option>${each}</option>`).join("");
main.innerHTML = `<p><label for="fruit">Fruit</label> <select id="fruit">${options}</select></p>
  <p><label for="basket">Basket</label> <select id="basket" multiple>${options}</select></p>`;
jQuery("select").select2({ width: "300px" }).on("change", ({ target }) => (state[target.id] = jQuery(target).val()));
