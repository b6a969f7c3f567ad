import { AllCommunityModule, ModuleRegistry, createGrid } from "ag-grid-community";
import { PARTS, main, state } from "./common/state.js";

ModuleRegistry.registerModules([AllCommunityModule]);
main.style.cssText = "height: 400px; width: 600px";
createGrid(main, {
  rowData: PARTS,
  columnDefs: [{ field: "name", editable: true, filter: true, floatingFilter: true }, { field: "qty" }],
  rowSelection: { mode: "multiRow" },
  onSortChanged: ({ api }) => (state.sort = api.getColumnState().filter((c) => c.sort).map((c) => `${c.colId} ${c.sort}`)[0]),
  onSelectionChanged: ({ api }) => (state.selected = api.getSelectedRows().map((row) => row.id)),
  onCellValueChanged: ({ newValue }) => (state.edited = newValue),
  onFilterChanged: ({ api }) => (state.rows = api.getDisplayedRowCount()),
  onColumnMoved: ({ api }) => (state.columns = api.getColumnState().map((c) => c.colId).slice(1)),
});
