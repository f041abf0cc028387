import os
import tty

terminal = os.open("/dev/tty", os.O_RDWR)
tty.setcbreak(terminal)
os.write(terminal, b"\n  \x1b[6n\x1b[c")
answers = b""
while not answers.endswith(b"c"):
    answers += os.read(terminal, 99)
open("answers", "wb").write(answers)
