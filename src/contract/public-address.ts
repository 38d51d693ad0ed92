import ipaddr from "ipaddr.js";

const globalIpv6 = ipaddr.parseCIDR("2000::/3");

/** False for a host whose text shows that it is private. An IP address must be spelt as `URL` spells it. */
export function mayBePublic(hostname: string): boolean {
  const host = hostname.replace(/^\[|\]$|\.$/g, "");
  if (!ipaddr.isValid(host))
    return host.includes(".") && !/\.(localhost|local|internal|home\.arpa)$/.test(host);
  const address = ipaddr.process(host);
  return address.range() === "unicast" && (address.kind() === "ipv4" || address.match(globalIpv6));
}
