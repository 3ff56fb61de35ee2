#!/bin/sh
# Sourced by tests that need a --sysroot with CPUs in it.

# make_topology DIR SOCKETS CORES_PER_SOCKET THREADS_PER_CORE
# Numbers CPUs as x86 does: the first thread of every core, then the second. So 2 2 2 gives
# S0 = 0,4,1,5 and S1 = 2,6,3,7. A socket is one die, one L3 cache and one node of 16 GiB.
make_topology() {
	# awk cannot make folders, so a first pass lists them.
	topology_files "$@" folders | (mkdir -p "$1" && cd "$1" && xargs mkdir -p)
	topology_files "$@" files
}

topology_files() {
	ROOT=$1 awk -v sockets="$2" -v per_socket="$3" -v threads="$4" -v pass="$5" '
	function enter(path) {
		folder = "sys/devices/system/" path
		if (pass == "folders") print folder
	}
	function put(name, text, file) {
		if (pass == "folders") return
		file = ENVIRON["ROOT"] "/" folder "/" name
		print text >file
		close(file)
	}
	function cpus_of(first_core, count, thread, first, list) {
		for (thread = 0; thread < threads; thread++) {
			first = thread * cores + first_core
			list = list (thread ? "," : "") first (count > 1 ? "-" (first + count - 1) : "")
		}
		return list
	}
	function cache(path, level, type, size, cpus) {
		enter(path)
		put("level", level); put("type", type); put("size", size); put("shared_cpu_list", cpus)
	}
	BEGIN {
		cores = sockets * per_socket
		enter("cpu"); put("online", "0-" (cores * threads - 1))
		for (socket = 0; socket < sockets; socket++) {
			in_socket[socket] = cpus_of(socket * per_socket, per_socket)
			enter("node/node" socket); put("cpulist", in_socket[socket])
			put("meminfo", "Node " socket " MemTotal:       16777216 kB")
		}
		for (cpu = 0; cpu < cores * threads; cpu++) {
			core = cpu % cores
			socket = int(core / per_socket)
			enter("cpu/cpu" cpu "/topology")
			put("physical_package_id", socket); put("core_id", core % per_socket)
			put("thread_siblings_list", cpus_of(core, 1))
			cache("cpu/cpu" cpu "/cache/index0", 1, "Data", "32K", cpus_of(core, 1))
			cache("cpu/cpu" cpu "/cache/index1", 3, "Unified", "8192K", in_socket[socket])
		}
	}'
}
