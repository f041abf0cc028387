const fs = require("fs");
fs.writeFileSync("out", fs.readFileSync(0));
console.log(process.cwd(), process.umask(), new Date(0).getHours(), process.env.CI, {n: 1});
console.error(process.stdout.isTTY);
process.exitCode = 4;
