import { createElement as h, useState } from "react";
import { Box, Text, render } from "ink";
import TextInput from "ink-text-input";

function Prompt() {
  const [item, setItem] = useState("");
  const [value, setValue] = useState("");
  return h(Box, null,
    h(Text, null, `packed (${item}) Item? `),
    h(TextInput, { value, onChange: setValue, onSubmit: setItem }));
}
render(h(Prompt));
