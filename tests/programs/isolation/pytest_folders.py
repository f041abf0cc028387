pytest_plugins = "skyreach_testkit.pytest_plugin"


def writes(sandbox, folder):
    script = 'cd "$1" && echo x > new$$ && cat new$$ && rm new$$'
    return sandbox.run(["sh", "-c", script, "sh", folder]).exit_code == 0
