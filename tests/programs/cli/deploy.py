import os

import common


class Deploy(common.Case):
    def test_lock(self):
        script = 'echo "No lock file in $NODE_ENV mode, $REGION $DB_PASS $RUN"; test -z "$NODE_ENV"'
        env = {"NODE_ENV": "production", "RUN": f"run-{os.getpid()}-x"}
        self.assertExit(self.run_command(["sh", "-c", script], env=env))
