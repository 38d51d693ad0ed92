/** Made-up hosts. In the tests' own network every address is a local one, so none of these is ever reached for real. */
export const hosts = {
  "packages.example.com": "11.0.0.1",
  "other.example.com": "11.0.0.2",
  "registry.npmjs.org": "11.0.0.3",
  "intranet.example.com": "10.0.0.1",
  "loopback.example.com": "127.0.0.1",
};

const table = Object.entries({ localhost: "127.0.0.1", ...hosts }).map(
  ([name, address]) => `${address} ${name}`,
);

const setUp = `set -e
PATH="$PATH:/usr/sbin:/sbin" sh -ec 'ip link set lo up; ip route add local 0.0.0.0/0 dev lo'
file=$(mktemp); printf '%s\\n' "$1" > "$file"; chmod 644 "$file"; mount --bind "$file" /etc/hosts; rm "$file"
shift
exec unshare --map-user=1000 --map-group=1000 "$@"`;

/** The command line that runs a program as an ordinary user, in a network namespace that has only loopback and `hosts`. */
export function inOwnNetwork(commandLine) {
  return [
    "unshare",
    "--map-root-user",
    "--net",
    "--mount",
    "sh",
    "-c",
    setUp,
    "sh",
    table.join("\n"),
    ...commandLine,
  ];
}
