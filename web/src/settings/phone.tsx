import type { ReactNode } from "react";
import { encode } from "uqr";
import { isLoopback } from "../../../src/contract/loopback.ts";
import { usePasskeys } from "../api/passkeys.ts";
import { Section } from "../ui/layout.tsx";
import { Notice } from "../ui/notice.tsx";

export function Phone(): ReactNode {
  // On the server's own machine, the address for a phone is the public one, which passkeys belong to.
  const publicOrigin = usePasskeys().data?.origin;
  const candidates = [location.origin, publicOrigin ?? location.origin].map((origin) => new URL(origin));
  const { origin, hostname, protocol } = candidates.find(({ hostname }) => !isLoopback(hostname)) ?? location;
  if (isLoopback(hostname)) {
    return (
      <Section title="On your phone">
        <Notice>
          Only this computer can open <code>{origin}</code>. For your phone, put Intray behind an HTTPS
          address, with a reverse proxy or a private network such as Tailscale, and start it with{" "}
          <code>intray serve --url https://…</code>. A QR code then appears here.
        </Notice>
      </Section>
    );
  }
  return (
    <Section title="On your phone">
      <div className="card item">
        <QrCode text={origin} />
        <div className="item-text">
          <span>Scan to open {origin}</span>
          <small>
            Sign in, add Intray to the home screen, then turn on alerts from there. An iPhone gives alerts
            only to apps on its home screen.
          </small>
        </div>
      </div>
      {protocol !== "https:" && (
        <Notice tone="attention">
          This address is not HTTPS. You can read and decide here, but browsers allow installing, push alerts
          and passkeys only over HTTPS. ntfy works without it.
        </Notice>
      )}
    </Section>
  );
}

function QrCode({ text }: { text: string }): ReactNode {
  const { data, size } = encode(text, { border: 3 });
  const squares = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg className="qr-code" viewBox={`0 0 ${size} ${size}`} role="img" aria-label={`QR code for ${text}`}>
      <path d={squares.join("")} />
    </svg>
  );
}
