import { roll, fail } from "@achm/core";
import { readdirSync } from "node:fs";
import legacy from "./legacy.cjs";
if (process.argv[3] === "fail") fail();
const folders: string[] = readdirSync(`${process.env.ACHM_DATA_PATH}/session-logs`);
console.log(JSON.stringify({ args: process.argv.slice(2), roll: roll(), folders, legacy, now: new Date() }));
