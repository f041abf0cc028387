# What .ci/run installs. Each install_NAME fills $tools/NAME, or uses apt. Steps ask for them with "need".

# What the whole suite needs, whichever Python runs it.
SUITE_TOOLS=(system node programs compilers old_python old_pytests)

# Install each of these unless that is done. If another step is installing one, wait for it.
need() {
  local name
  for name; do
    (
      flock 9
      if [ -e "$tools/$name.done" ]; then exit; fi
      # In the background, since bash ignores "set -e" in a command whose status is being tested.
      "install_$name" >"$tools/$name.log" 2>&1 9>&- &
      wait $! || { echo "Could not install $name:"; cat "$tools/$name.log"; exit 1; }
      touch "$tools/$name.done"
    ) 9>"$tools/$name.lock"
  done
}

# Tell the tests where the tools will be.
point_at_tools() {
  PATH="$tools/node/node_modules/.bin:$tools/programs/first:$tools/compilers/first:$PATH:$tools/compilers/last"
  export PYTEST7_PATH="$tools/old_pytests/7" PYTEST8_PATH="$tools/old_pytests/8"
  export OLD_PYTHONS="$tools/old_python/bin/python"
}

install_system() {
  from_apt git:git gcc:gcc sqlite3:sqlite3 node:nodejs npm:npm setpriv:util-linux gpg:gnupg tmux:tmux \
    gpg-connect-agent:gnupg nano:nano make:make javac:default-jdk-headless pypy3:pypy3 less:less \
    screen:screen redis-server:redis-server
}

install_node() {
  npm install --prefix "$tools/node" tsx esbuild prompts pyright ink ink-text-input react corepack \
    @xterm/headless pnpm@10
  # corepack has a program of this name too, which would download pnpm.
  ln -sf ../pnpm/bin/pnpm.cjs "$tools/node/node_modules/.bin/pnpm"
}

# Debian's ripgrep, fd and git are too old to show what some tests are about.
install_programs() {
  from_conda programs ripgrep fd-find fzf git
  link_programs programs first rg fd fzf
  link_programs programs newest-git git
}

# Debian's Go is too old. This Rust comes last in PATH, for a user who has none or can't reach the machine's.
install_compilers() {
  from_conda compilers go-nocgo rust
  link_programs compilers first go
  link_programs compilers last cargo rustc
}

install_old_python() { from_conda old_python python=3.6; }

install_free_threaded() {
  from_conda free_threaded python-freethreading=3.14 pip
  pip_in free_threaded pytest
}

install_old_pytests() {
  need default
  pip_in default --target "$tools/old_pytests/7" 'pytest>=7,<8' exceptiongroup tomli
  pip_in default --target "$tools/old_pytests/8" 'pytest>=8,<9' exceptiongroup tomli
}

install_default() { make_venv default python3 dev; }

install_oldest() {
  local python
  for python in "$(pyenv root || true)"/versions/3.10.*/bin/python python3.10; do
    if "$python" -c ''; then make_venv oldest "$python" test; return; fi
  done
  from_conda python3.10 python=3.10
  make_venv oldest "$tools/python3.10/bin/python" test
}

# Never the machine's own, which may be in a home that the other user can't enter.
install_newest() {
  from_conda python3.15 python=3.15
  make_venv newest "$tools/python3.15/bin/python" test
}

# The preloader reserves the addresses that Wine needs. Without it, Linux now and then puts a new process's
# heap there, and starting a program fails with "[WinError 1359] Internal error".
install_wine() { from_apt wine:wine wine:wine64 /usr/lib/wine/wine64-preloader:wine64-preloader; }

install_windows() {
  need default
  CONDA_OVERRIDE_WIN=10 from_conda windows --platform win-64 python=3.12 nodejs=20
  # micromamba puts pip in Linux's place for it, and Windows can't tell this folder from Lib.
  rm -rf "$tools/windows/lib"
  pip_in default --target "$tools/windows/Lib/site-packages" --group windows \
    --platform win_amd64 --python-version 3.12 --only-binary :all:
}

# Each argument is PROGRAM:PACKAGE. Install the packages whose program the machine lacks.
from_apt() {
  local pair missing=()
  for pair; do
    command -v "${pair%:*}" || missing+=("${pair#*:}")
  done
  if [ ${#missing[@]} = 0 ]; then return; fi
  flock "$tools/apt.lock" apt-get update
  # With --close, a server that its package starts can't inherit the lock and keep it.
  DEBIAN_FRONTEND=noninteractive flock --close "$tools/apt.lock" \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

# Copies, since links would lead to a cache that the other user may be unable to read.
from_conda() {
  flock "$tools/conda.lock" micromamba create -y -p "$tools/$1" --always-copy -c conda-forge "${@:2}"
}

# Link some programs of the conda environment $1 into its folder $2, so that only those get into PATH.
link_programs() {
  local program
  mkdir "$tools/$1/$2"
  for program in "${@:3}"; do ln -s "$tools/$1/bin/$program" "$tools/$1/$2"; done
}

# Make the environment $1 from the Python $2, with the dependency group $3.
make_venv() {
  "$2" -m venv "$tools/$1"
  pip_in "$1" --upgrade 'pip>=25.1'
  pip_in "$1" --group "$3"
}

pip_in() { "$tools/$1/bin/python" -m pip install "${@:2}"; }
