#!/bin/bash
# A Slurm prolog that drains a node if one of its cards has stopped working. It runs a short
# ping-pong through each card, on this node alone. In slurm.conf:
#
#     Prolog=/etc/slurm/slurm-prolog.sh
#
# Slurm drains the node if this script fails, so it fails only on this evidence: the card passed
# here before, it now fails twice, and the same ping-pong works through shared memory. A missing
# program, a misspelt name, a port without a cable or a busy CPU is only logged. Speed is not
# judged, because other jobs may be running. To retire a card, remove its file from STATE.
#
# A prolog gets almost no environment, so set these variables in /etc/default/fabmark-prolog.
set -u
PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin
# shellcheck source=/dev/null
[[ ! -r /etc/default/fabmark-prolog ]] || source /etc/default/fabmark-prolog

: "${FABMARK:=fabmark}"
: "${DEVICES:=}"                      # Such as "mlx5_0 eth2". By default, every RDMA card.
: "${STATE:=/var/lib/fabmark/prolog}" # It holds an empty file for each card that has passed.

say() {
	echo "fabmark-prolog: $*" >&2
	logger -t fabmark-prolog -- "$*" 2>/dev/null
}

# Sets `why` to fabmark's last line. Only status 1 means that the measurement itself failed.
ping_pong() {
	local output status
	output=$(timeout -k 2 15 "$FABMARK" latency -n 100 -w 0 --verify --timeout 5s --quiet "$@" \
		2>&1 >/dev/null)
	status=$?
	why=${output##*$'\n'}
	return "$status"
}

check() {
	local device=$1 status cause
	ping_pong -d "$device" || { sleep 1 && ping_pong -d "$device"; }
	status=$?
	cause=$why
	if ((status == 0)); then
		mkdir -p "$STATE" && touch "$STATE/$device"
	elif ((status != 1)); then
		say "$device was not checked (status $status): $cause"
	elif [[ ! -e $STATE/$device ]]; then
		say "$device has never passed on this node, so it is not judged: $cause"
	elif ! ping_pong -p shm; then
		say "$device was not checked, because shared memory fails too: $why"
	else
		say "$device has stopped working: $cause"
		return 1
	fi
	return 0
}

read -ra devices <<<"$DEVICES"
if ((${#devices[@]} == 0)); then
	# A card that has dropped off the bus is only in STATE.
	mapfile -t devices < <(find /sys/class/infiniband/ "$STATE/" -mindepth 1 -maxdepth 1 \
		-printf '%f\n' 2>/dev/null | sort -u)
fi
for device in "${devices[@]}"; do
	check "$device" || exit 1
done
exit 0
