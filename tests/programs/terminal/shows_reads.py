"""Prints its argument, and then, once it has read a full stop, each read before that."""

import os
import sys
import tty

tty.setraw(0)
print(sys.argv[1], end="\r\nready\r\n")
reads = []
while (data := os.read(0, 9999)) != b".":
    reads.append(data)
with open("reads", "w") as file:
    file.write(ascii(reads))
