// Sets the wall clock of a Node program from SKYREACH_CLOCK: "fixed <ns>" or "offset <ns>".
"use strict";

const [mode, nanoseconds] = (process.env.SKYREACH_CLOCK || "").split(" ");
const installed = Symbol.for("skyreach_testkit.clock");

// A suite that runs inside a sandbox loads this twice, and an offset must be added once.
if (mode && !globalThis[installed]) {
  Object.defineProperty(globalThis, installed, { value: true });
  const RealDate = Date;
  const realNow = Date.now;
  const milliseconds = Number(BigInt(nanoseconds) / 1000000n);
  const now = () => (mode === "fixed" ? milliseconds : realNow() + milliseconds);

  // A proxy shares the real prototype, so instanceof holds for dates that Node itself makes.
  RealDate.now = now;
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    construct: (target, args, subclass) => Reflect.construct(target, args.length ? args : [now()], subclass),
    apply: () => new RealDate(now()).toString(),
  });

  if (globalThis.Temporal) {
    const { Now, Instant } = Temporal;
    const real = Now.instant;
    const zone = Now.timeZoneId || Now.timeZone;
    const base = () => (mode === "fixed" ? 0n : real().epochNanoseconds);
    Now.instant = () => new Instant(base() + BigInt(nanoseconds));
    Now.zonedDateTimeISO = (where = zone()) => Now.instant().toZonedDateTimeISO(where);
    for (const kind of ["DateTime", "Date", "Time"]) {
      Now[`plain${kind}ISO`] = (where) => Now.zonedDateTimeISO(where)[`toPlain${kind}`]();
    }
  }
}
