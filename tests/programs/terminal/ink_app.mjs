import { createElement as h, useEffect, useState } from "react";
import { Box, Text, render, useApp } from "ink";
import TextInput from "ink-text-input";

function List() {
  const [items, setItems] = useState([]), [value, setValue] = useState("");
  const [prompt, setPrompt] = useState("");
  const { exit } = useApp();
  useEffect(() => setPrompt("Item? "), []); // By now the input listens, in raw mode.
  const onSubmit = (item) => (item === "q" ? exit() : (setItems([...items, item]), setValue("")));
  return h(Box, { flexDirection: "column" },
    h(Text, null, "packed: ", h(Text, { color: "green", bold: true }, items.join(", "))),
    h(Box, null, h(Text, null, prompt), h(TextInput, { value, onChange: setValue, onSubmit })));
}
render(h(List));
