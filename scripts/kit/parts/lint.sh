# The linters for Python and shell: $KIT/lint/bin.
conda_env "$KIT/lint" ruff=0.16.9 mypy=2.3.0 shellcheck=0.11.0
