# sccache with real servers on the loopback address: Redis, a scheduler and build servers.
# Each notes its process in $CLUSTER/NAME.pid, and stop_servers ends them all.

# start_server NAME COMMAND...
start_server() {
	SCCACHE_NO_DAEMON=1 "${@:2}" >"$CLUSTER/$1.log" 2>&1 </dev/null 3>&- &
	echo $! >"$CLUSTER/$1.pid"
	disown
}

# stop_server NAME...: as a crash would.
stop_server() {
	local name pid
	for name; do
		[[ -f $CLUSTER/$name.pid ]] || continue
		pid=$(<"$CLUSTER/$name.pid")
		rm "$CLUSTER/$name.pid"
		kill -KILL "$pid" 2>/dev/null || true
		eventually has_ended "$pid"
	done
}

has_ended() {
	! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"
}

stop_servers() {
	local file
	for file in "${CLUSTER:-/nonexistent}"/*.pid; do stop_server "$(basename "$file" .pid)"; done
}

# eventually COMMAND...: waits up to two minutes for it to pass.
eventually() {
	local tries
	for ((tries = 0; tries < 1200; tries++)); do
		"$@" &>/dev/null && return
		sleep 0.1
	done
	echo "never passed: $*" >&2
	return 1
}

free_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

start_redis() {
	local port
	port=$(free_port)
	start_server redis redis-server --bind 127.0.0.1 --port "$port" --save ''
	eventually grep -q 'Ready to accept' "$CLUSTER/redis.log"
	export SCCACHE_REDIS_ENDPOINT=redis://127.0.0.1:$port
}

start_scheduler() {
	local port
	port=$(free_port)
	export SCHEDULER=http://127.0.0.1:$port
	cat >"$CLUSTER/scheduler.toml" <<-END
		public_addr = "127.0.0.1:$port"
		client_auth = { type = "token", token = "client" }
		server_auth = { type = "token", token = "server" }
	END
	start_server scheduler sccache-dist scheduler --config "$CLUSTER/scheduler.toml"
	eventually bash -c ": </dev/tcp/127.0.0.1/$port"
}

# start_builder NAME. One that starts again keeps its tools.
start_builder() {
	cat >"$CLUSTER/$1.toml" <<-END
		cache_dir = "$CLUSTER/$1-tools"
		public_addr = "127.0.0.1:$(free_port)"
		scheduler_url = "$SCHEDULER"
		builder = { type = "overlay", build_dir = "$CLUSTER/$1-work", bwrap_path = "$(command -v bwrap)" }
		scheduler_auth = { type = "token", token = "server" }
	END
	start_server "$1" sccache-dist server --config "$CLUSTER/$1.toml"
}

# The server on the machine that runs Make. It uses the scheduler if one was started.
start_client() {
	stop_server client
	export SCCACHE_CONF=$CLUSTER/client.toml SCCACHE_DIR=$CLUSTER/cache SCCACHE_SERVER_UDS=$CLUSTER/socket \
		SCCACHE_IDLE_TIMEOUT=0
	rm -f "$SCCACHE_SERVER_UDS"
	: >"$SCCACHE_CONF"
	[[ -z ${SCHEDULER-} ]] || cat >"$SCCACHE_CONF" <<-END
		[dist]
		scheduler_url = "$SCHEDULER"
		cache_dir = "$CLUSTER/client-tools"
		auth = { type = "token", token = "client" }
	END
	SCCACHE_START_SERVER=1 start_server client sccache
	eventually test -S "$SCCACHE_SERVER_UDS"
}

has_builders() {
	sccache --dist-status | jq -e ".SchedulerStatus[1].num_servers == $1"
}

# counted FILTER: a part of sccache's own counts.
counted() {
	sccache --show-stats --stats-format=json | jq -c ".stats | $1"
}
