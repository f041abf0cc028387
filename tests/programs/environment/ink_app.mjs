import React from "react";
import { render, Text, useApp, useInput } from "ink";
render(React.createElement(() => {
  const { exit } = useApp();
  useInput(() => exit());
  return React.createElement(Text, null, "Press a key");
}));
