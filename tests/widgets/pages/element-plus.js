import ElementPlus, { ElMessage } from "element-plus";
import "element-plus/dist/index.css";
import { createApp, reactive } from "vue";
import { FRUITS, PARTS, main, state } from "./common/state.js";

Object.assign(state, { name: "old", count: 1, fruit: "Apple", snack: "", day: "", agree: false, alerts: false });
Object.assign(state, { size: "Small", volume: 30, tab: "First", open: false });
const template = `
  <el-form style="width: 400px">
    <el-form-item label="Name"><el-input v-model="s.name" /></el-form-item>
    <el-form-item label="Count"><el-input-number v-model="s.count" /></el-form-item>
    <el-form-item label="Fruit">
      <el-select v-model="s.fruit"><el-option v-for="f in FRUITS" :value="f" :label="f" /></el-select>
    </el-form-item>
    <el-form-item label="Snack">
      <el-select v-model="s.snack" filterable><el-option v-for="f in FRUITS" :value="f" :label="f" /></el-select>
    </el-form-item>
    <el-form-item label="Day"><el-date-picker v-model="s.day" value-format="YYYY-MM-DD" /></el-form-item>
    <el-checkbox v-model="s.agree">Agree</el-checkbox>
    <el-checkbox indeterminate>Some</el-checkbox>
    <div><el-switch v-model="s.alerts" aria-label="Alerts" /></div>
    <el-radio-group v-model="s.size"><el-radio value="Small">Small</el-radio><el-radio value="Large">Large</el-radio></el-radio-group>
    <el-slider v-model="s.volume" aria-label="Volume" />
    <el-tabs v-model="s.tab"><el-tab-pane v-for="t in ['First', 'Second']" :label="t" :name="t" /></el-tabs>
    <el-button @click="s.open = true">Edit</el-button>
    <el-table :data="parts" @sort-change="s.sort = $event.order">
      <el-table-column prop="name" label="Part" /><el-table-column prop="qty" label="Qty" sortable />
    </el-table>
  </el-form>
  <el-dialog v-model="s.open" title="Keep the changes?"><el-button @click="save">Save</el-button></el-dialog>`;
const s = reactive(state);
const save = () => (Object.assign(s, { open: false, saved: true }), ElMessage({ message: "Saved", duration: 1000 }));
createApp({ template, setup: () => ({ s, save, FRUITS, parts: PARTS.slice(0, 3) }) }).use(ElementPlus).mount(main);
