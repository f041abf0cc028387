package app

import ("os/exec"; "testing")

func TestTool(t *testing.T) {
    if exec.Command(TOOL).Run() != nil { t.Fail() }
}
