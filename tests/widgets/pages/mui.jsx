import * as M from "@mui/material";
import { render, useField } from "./common/react.jsx";
import { FRUITS } from "./common/state.js";

render(() => {
  const [name, setName] = useField("name", "old");
  const [notes, setNotes] = useField("notes", "old");
  const [fruit, setFruit] = useField("fruit", "Apple");
  const [snack, setSnack] = useField("snack", null);
  const [agree, setAgree] = useField("agree", false);
  const [alerts, setAlerts] = useField("alerts", false);
  const [size, setSize] = useField("size", "Small");
  const [volume, setVolume] = useField("volume", 30);
  const [stars, setStars] = useField("stars", 1);
  const [tab, setTab] = useField("tab", 0);
  const [open, setOpen] = useField("open", false);
  const [saved, setSaved] = useField("saved", false);
  return (
    <M.Stack spacing={1} sx={{ width: 400 }}>
      <M.TextField label="Name" value={name} onChange={(e) => setName(e.target.value)} />
      <M.TextField label="Nick" error helperText="Choose a nick" />
      <M.TextField label="Notes" multiline value={notes} onChange={(e) => setNotes(e.target.value)} />
      <M.TextField label="Fruit" select value={fruit} onChange={(e) => setFruit(e.target.value)}>
        {FRUITS.map((each) => <M.MenuItem key={each} value={each}>{each}</M.MenuItem>)}
      </M.TextField>
      <M.Autocomplete options={FRUITS} value={snack} onChange={(_, value) => setSnack(value)}
        renderInput={(params) => <M.TextField {...params} label="Snack" />} />
      <div>
        <M.FormControlLabel label="Agree" control={<M.Checkbox checked={agree} onChange={(_, on) => setAgree(on)} />} />
        <M.FormControlLabel label="Some" control={<M.Checkbox indeterminate />} />
        <M.FormControlLabel label="Alerts" control={<M.Switch checked={alerts} onChange={(_, on) => setAlerts(on)} />} />
      </div>
      <M.RadioGroup row value={size} onChange={(_, value) => setSize(value)}>
        {["Small", "Large"].map((each) => <M.FormControlLabel key={each} label={each} value={each} control={<M.Radio />} />)}
      </M.RadioGroup>
      <M.Slider aria-label="Volume" value={volume} onChange={(_, value) => setVolume(value)} />
      <M.Rating name="stars" value={stars} onChange={(_, value) => setStars(value)} />
      <M.Tabs value={tab} onChange={(_, value) => setTab(value)}><M.Tab label="First" /><M.Tab label="Second" /></M.Tabs>
      <M.Button onClick={() => setOpen(true)}>Edit</M.Button>
      <M.Dialog open={open}>
        <M.DialogTitle>Keep the changes?</M.DialogTitle>
        <M.Button onClick={() => (setOpen(false), setSaved(true))}>Save</M.Button>
      </M.Dialog>
    </M.Stack>
  );
});
