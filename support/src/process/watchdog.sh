# shellcheck shell=sh
# Ends a command and all that it has started, when told to or when standard input closes. It closes however our
# parent ends.
#
# $1 is the name of a variable that only those processes have. On Linux, the number at its end is one of their limits.
# $2, if given, is a folder to remove if our parent dies.
# Standard input has the command's process group, or an empty line. A second line, `all` or `spare-daemons`, means that
# our parent lives on, and that the processes may have half a second to end by themselves.

mark=$1
read -r group
read -r order
if [ -d /proc/self ]; then
    marked() { cd /proc && grep -lsF "${mark##*_}" [0-9]*/environ [0-9]*/limits; }
    children() { grep -ls "^PPid:.$1\$" /proc/[0-9]*/status | cut -d/ -f3; }
    session() { sed 's/.*) //' "/proc/$1/stat" | cut -d' ' -f4; }
    is_daemon() { [ "$(session "$1")" != "$(session $$)" ]; }
else
    marked() { ps -AEww -o pid=,command= | awk -v mark="$mark" 'index($0, mark "=1") { print $1 }'; }
    children() { pgrep -P "$1"; }
    is_daemon() { [ "$(ps -o pgid= -p "$1")" -ne "${group:-$(ps -o pgid= -p $PPID)}" ]; }
fi

is_spared() { [ "$order" = spare-daemons ] && is_daemon "$1"; }

# Lists the processes in $left, and succeeds if there are any.
look() {
    left=
    for found in $(marked); do
        process=${found%/*}
        case "$left " in *" $process "*) ;; *) is_spared "$process" || left="$left $process" ;; esac
    done
    [ -n "$left" ]
}

# A child that has cleared its environment is found through its parent. A stopped process starts no more.
end() {
    is_spared "$1" && return
    kill -s STOP "$1" || return
    for child in $(children "$1"); do end "$child"; done
    kill -s KILL "$1"
}

if look && [ -n "$order" ]; then
    for process in $left; do kill -s TERM "$process"; done
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        sleep 0.05
        look || break
    done
fi
for _ in 1 2 3 4 5; do
    [ -n "$left" ] || break
    for process in $left; do end "$process"; done
    look
done
[ -n "$group" ] && kill -s KILL -- "-$group"
[ -z "$order" ] && [ -n "$2" ] && rm -rf -- "$2"
