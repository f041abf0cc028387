import os
import termios
import tty

for number in range(2):
    usual = termios.tcgetattr(0)
    print("prompt", number)
    while not os.path.exists(f"typed-{number}"):
        pass
    tty.setraw(0)
    reads = [os.read(0, 99), os.read(0, 99)]
    termios.tcsetattr(0, termios.TCSANOW, usual)
    print(reads)
