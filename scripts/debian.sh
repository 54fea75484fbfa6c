#!/usr/bin/env bash
# Usage: debian.sh PREFIX 'PROGRAM...' PACKAGE...
# For tools.sh, where conda-forge lacks a server. Gives PREFIX/bin the programs
# as they are installed, or else from Debian's packages, which it unpacks under
# PREFIX. It needs no privileges and changes nothing elsewhere.
set -euo pipefail
prefix=$1
read -ra programs <<<"$2"
shift 2
PATH=$PATH:/usr/sbin:/usr/libexec
mkdir -p "$prefix/bin"

# wrap NAME PROGRAM [ARGUMENT...] writes bin/NAME, which puts ARGUMENTs after its own.
wrap() {
	{
		echo '#!/usr/bin/env bash'
		[[ -z ${libraries-} ]] || printf 'export LD_LIBRARY_PATH=%q\n' "$libraries"
		printf 'exec %q "$@"' "$2"
		(($# < 3)) || printf ' %q' "${@:3}"
		echo
	} >"$prefix/bin/$1"
	chmod +x "$prefix/bin/$1"
}

if type -P "${programs[@]}" >/dev/null 2>&1; then
	for program in "${programs[@]}"; do
		wrap "$program" "$(type -P "$program")"
	done
	exit
fi

if ! type -P apt-get dpkg >/dev/null 2>&1; then
	echo "$1 is not installed, and there is no apt-get to fetch it: put ${programs[*]} on PATH" >&2
	exit 1
fi

echo "Unpacking $* into $prefix"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/cache"
cd "$work"
# Package lists of our own, since the machine's may be empty or stale.
apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update || echo "Some package lists could not be fetched; going on with the rest"

# The libraries that the programs need and this machine lacks.
missing=$("${apt[@]}" install --simulate --no-install-recommends "$@" |
	awk '$1 == "Inst" && $2 ~ /^(lib|zlib)/ { print $2 }')
# shellcheck disable=SC2086 # one argument for each package
"${apt[@]}" download "$@" $missing
root=$prefix/debian
for package in ./*.deb; do
	dpkg -x "$package" "$root"
done

libraries=$(find "$root" -maxdepth 3 -type d -path '*/lib/*-linux-gnu*' | paste -sd:)
for program in "${programs[@]}"; do
	path=$(PATH=$root/usr/sbin:$root/usr/bin type -P "$program")
	case $program in
	mariadbd | mariadb-install-db) wrap "$program" "$path" --basedir="$root/usr" ;;
	*) wrap "$program" "$path" ;;
	esac
done
"$prefix/bin/${programs[0]}" --version
