import os
import time

os.system("stty -icanon -echo -icrnl")
print("ready")
while not os.path.exists("go"):
    time.sleep(0.005)
reads = []
while (data := os.read(0, 999).decode()) != ".":
    reads.append(data)
    print("got", data if data.isalpha() else "")
print(reads)
