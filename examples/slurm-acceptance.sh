#!/bin/bash
#SBATCH --job-name=fabmark-acceptance
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=1:00:00
#
# Accepts the fabric of a job's nodes. It scans them, runs an all-reduce on the good ones, and
# writes a report. For example:
#
#     SWITCHES=/etc/slurm/topology.conf sbatch -N 16 slurm-acceptance.sh
#
# The job ends with 0 if all is well, with 3 if something is bad or too slow, and with 1 or 2 if it
# could not measure. fabmark must be on every node, and OUT on a file system that they share.
set -u

: "${FABMARK:=fabmark}"
: "${OUT:=fabmark-${SLURM_JOB_ID:?submit this script with sbatch}}"
: "${SWITCHES:=}"          # Which host is on which switch. By default, what Slurm knows.
: "${MIN_BANDWIDTH:=70%}"  # Of the all-reduce: a share of line rate, or a rate such as 90Gb/s.
: "${SCAN_FLAGS:=}"        # Such as --quick, --all-devices or --min-bandwidth 90%.
: "${COLLECTIVE_FLAGS:=-s 64MiB}"
: "${METRICS:=$OUT}"       # Or the folder of node_exporter's textfile collector.

read -ra scan_flags <<<"$SCAN_FLAGS"
read -ra collective_flags <<<"$COLLECTIVE_FLAGS"
[[ -z $SWITCHES ]] || scan_flags+=(--switches "$SWITCHES")
if ((SLURM_JOB_NUM_NODES < 2)); then
	echo "This job needs at least two nodes; give sbatch -N or -w." >&2
	exit 2
fi
mkdir -p "$OUT" || exit 1
rm -f "$OUT"/{scan.json,collective.json,bad-hosts.txt,good-hosts.txt,report.html}

# step NODES NODE-LIST COMMAND [FLAG...]. Each agent may use any CPU of its node.
step() {
	srun --mpi=pmix --nodes="$1" --ntasks="$1" --nodelist="$2" --whole --cpu-bind=none \
		"$FABMARK" "${@:3}" --tag "cluster=${SLURM_CLUSTER_NAME:-}" --json "$OUT/$3.json" \
		--csv "$OUT/$3.csv" --prometheus "$METRICS/fabmark-$3.prom"
}

step "$SLURM_JOB_NUM_NODES" "$SLURM_JOB_NODELIST" scan "${scan_flags[@]}" \
	--bad-hosts "$OUT/bad-hosts.txt" --good-hosts "$OUT/good-hosts.txt"
status=$?

# One bad host would slow the whole collective, and hide the state of the rest.
good=()
[[ ! -r $OUT/good-hosts.txt ]] || mapfile -t good <"$OUT/good-hosts.txt"
if ((status == 0 && ${#good[@]} < SLURM_JOB_NUM_NODES)); then
	echo "Only ${#good[@]} of $SLURM_JOB_NUM_NODES nodes could be judged; the scan says why." >&2
	status=1
fi
if ((${#good[@]} >= 2)); then
	step "${#good[@]}" "$(IFS=, && echo "${good[*]}")" collective "${collective_flags[@]}" \
		--min-bandwidth "$MIN_BANDWIDTH"
	status=$((status ? status : $?))
else
	echo "The collective was not run, because fewer than two hosts are known to be good." >&2
	status=$((status ? status : 1))
fi

results=()
for result in "$OUT/scan.json" "$OUT/collective.json"; do
	[[ ! -e $result ]] || results+=("$result")
done
if ((${#results[@]} > 0)) && "$FABMARK" report "${results[@]}" -O "$OUT/report.html"; then
	echo "The report is $OUT/report.html."
else
	status=$((status ? status : 1))
fi
[[ ! -s $OUT/bad-hosts.txt ]] || echo "Bad hosts: $(paste -sd, "$OUT/bad-hosts.txt")"
exit "$status"
