import { DragDropContext, Draggable, Droppable } from "@hello-pangea/dnd";
import { render, useField } from "./common/react.jsx";
import { CARDS } from "./common/state.js";

const Card = ({ id, index }) => (
  <Draggable draggableId={id} index={index}>
    {({ innerRef, draggableProps, dragHandleProps }) => (
      <div ref={innerRef} {...draggableProps} {...dragHandleProps} style={{ padding: 12, border: "1px solid", ...draggableProps.style }}>{id}</div>
    )}
  </Draggable>
);
render(() => {
  const lists = { order: useField("order", CARDS), done: useField("done", []) };
  const move = ({ draggableId, destination }) => {
    for (const [name, [ids, setIds]] of destination ? Object.entries(lists) : []) {
      const rest = ids.filter((id) => id !== draggableId);
      setIds(name === destination.droppableId ? rest.toSpliced(destination.index, 0, draggableId) : rest);
    }
  };
  return (
    <DragDropContext onDragEnd={move}>
      <div style={{ display: "flex", gap: 20 }}>
        {Object.entries(lists).map(([name, [ids]]) => (
          <Droppable key={name} droppableId={name}>
            {({ innerRef, droppableProps, placeholder }) => (
              <section aria-label={name} ref={innerRef} {...droppableProps} style={{ width: 200, minHeight: 240, background: "#eee" }}>
                {ids.map((id, index) => <Card key={id} id={id} index={index} />)}{placeholder}
              </section>
            )}
          </Droppable>
        ))}
      </div>
    </DragDropContext>
  );
});
