import { DndContext, PointerSensor, closestCenter, useDraggable, useDroppable, useSensor, useSensors } from "@dnd-kit/core";
import { SortableContext, arrayMove, useSortable } from "@dnd-kit/sortable";
import { CSS } from "@dnd-kit/utilities";
import { render, useField } from "./common/react.jsx";
import { CARDS } from "./common/state.js";

const box = { padding: 12, margin: 4, width: 200, border: "1px solid", background: "white" };
function Card({ id, use }) {
  const { attributes, listeners, setNodeRef, transform, transition } = use({ id });
  const style = { ...box, transform: CSS.Translate.toString(transform), transition };
  return <div ref={setNodeRef} style={style} {...attributes} {...listeners}>{id}</div>;
}
const Zone = ({ id }) => <section aria-label={id} ref={useDroppable({ id }).setNodeRef} style={{ ...box, height: 80 }}>{id}</section>;
const useActivation = (activationConstraint) => useSensors(useSensor(PointerSensor, { activationConstraint }));

render(() => {
  const [order, setOrder] = useField("order", CARDS);
  const [parcel, setParcel] = useField("parcel", null);
  const sort = ({ active, over }) => over && setOrder(arrayMove(order, order.indexOf(active.id), order.indexOf(over.id)));
  return (
    <>
      <DndContext sensors={useActivation({ distance: 8 })} collisionDetection={closestCenter} onDragEnd={sort}>
        <SortableContext items={order}>{order.map((id) => <Card key={id} id={id} use={useSortable} />)}</SortableContext>
      </DndContext>
      <DndContext sensors={useActivation({ delay: 250, tolerance: 5 })} onDragEnd={({ over }) => setParcel(over?.id)}>
        <Card id="Parcel" use={useDraggable} /><Zone id="Van" />{parcel && <p>Loaded</p>}
      </DndContext>
    </>
  );
});
