from prompt_toolkit import prompt

try:
    prompt("> ", multiline=True, mouse_support=True, rprompt="right")
except KeyboardInterrupt:
    print("cancelled")
