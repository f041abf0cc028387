const { Terminal } = require(process.argv[1]);
const draw = (output) => new Promise((done) => {
  const terminal = new Terminal({ cols: 12, rows: 6, allowProposedApi: true });
  terminal.write(output, () => {
    let text = "";
    for (let y = 0, row; y < 6 && (row = terminal.buffer.active.getLine(y)); y++)
      text += (y && !row.isWrapped ? "\n" : "") + row.translateToString();
    done(text.replace(/ +$/gm, "").trimEnd());
  });
});
const outputs = JSON.parse(require("fs").readFileSync(0));
Promise.all(outputs.map(draw)).then((all) => console.log(JSON.stringify(all)));
