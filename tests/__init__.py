import signal

# A suite started in the background inherits an ignored SIGINT, and would pass that on to the programs
# that the Ctrl-C tests interrupt.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
