# Finds a working Python for the hooks and the badge. Claude Code runs those with sh, or with
# PowerShell on Windows without Git Bash, so this file is written in both. PowerShell takes the sh
# half for a comment, and sh returns before the other half.
#
# Windows may have no python3, or one that only points to the Store. Testing a candidate first would
# double a hook's time, so each is simply run: one that fails to start has not read its input.
# Status 3 means that our code ran and failed. Status 2 must never leave here, as it blocks a call.
echo `# <#` > /dev/null

frugal_hook() {
    frugal_python "$CLAUDE_PLUGIN_ROOT/run.py" "$1"
}

frugal_python() {
    frugal_names="python3 python py"
    [ "${OS:-}" = Windows_NT ] && frugal_names="py python python3"
    for frugal_name in ${FRUGAL_PYTHON:+"$FRUGAL_PYTHON"} $frugal_names; do
        command -v "$frugal_name" > /dev/null || continue
        "$frugal_name" -I -S "$@"
        case $? in
            0) return 0 ;;
            3) return 1 ;;
        esac
    done
    echo "frugal: found no Python 3.9 or later. Install one, or set FRUGAL_PYTHON." >&2
    return 1
}

return
#> > $null

function frugal_hook($name) {
    frugal_python "$env:CLAUDE_PLUGIN_ROOT/run.py" $name
}

function frugal_python {
    $env:FRUGAL_SHELL = 'powershell'
    foreach ($name in $env:FRUGAL_PYTHON, 'py', 'python', 'python3') {
        if (-not $name -or -not (Get-Command $name -ErrorAction Ignore)) { continue }
        & $name -I -S @args
        if ($LASTEXITCODE -eq 0) { exit 0 }
        if ($LASTEXITCODE -eq 3) { exit 1 }
    }
    [Console]::Error.WriteLine('frugal: found no Python 3.9 or later. Install one, or set FRUGAL_PYTHON.')
    exit 1
}
