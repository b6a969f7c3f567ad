import { DataGrid } from "@mui/x-data-grid";
import { render } from "./common/react.jsx";
import { PARTS, state } from "./common/state.js";

const columns = [
  { field: "name", headerName: "Name", width: 200, editable: true },
  { field: "qty", headerName: "Qty", width: 150, type: "number" },
];
render(() => (
  <div style={{ height: 400, width: 600 }}>
    <DataGrid rows={PARTS} columns={columns} checkboxSelection disableRowSelectionOnClick
      onSortModelChange={([by]) => (state.sort = by && `${by.field} ${by.sort}`)}
      onRowSelectionModelChange={({ ids }) => (state.selected = [...ids])}
      processRowUpdate={(row) => ((state.edited = row.name), row)} />
  </div>
));
