// Shows its width and the last input in a box that fills the terminal.
import { createElement as h, useEffect, useState } from "react";
import { Box, Text, render, useInput, useStdout } from "ink";

function Echo() {
  const { stdout } = useStdout();
  const [columns, setColumns] = useState(0);
  const [input, setInput] = useState("nothing");
  useInput(setInput);
  useEffect(() => {
    setColumns(stdout.columns); // By now it listens, in raw mode.
    stdout.on("resize", () => setColumns(stdout.columns));
  }, []);
  return h(Box, { borderStyle: "single" }, h(Text, null, `${columns} wide, got ${JSON.stringify(input)}`));
}
render(h(Echo));
