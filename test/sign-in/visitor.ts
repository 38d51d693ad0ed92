import { hash, randomBytes } from "node:crypto";

/** Someone at the sign-in endpoints, who keeps cookies as a browser does. `headers` go with every call. */
export function newVisitor(origin, headers = {}) {
  const jar = new Map();
  const visitor = {
    get cookie() {
      return [...jar].map((pair) => pair.join("=")).join("; ");
    },

    /** A GET, or with a body a POST of JSON or of a form. */
    async call(path, body = undefined) {
      const json = body !== undefined && !(body instanceof URLSearchParams);
      const reply = await fetch(new URL(path, origin), {
        method: body === undefined ? "GET" : "POST",
        headers: {
          origin,
          cookie: visitor.cookie,
          ...(json && { "content-type": "application/json" }),
          ...headers,
        },
        body: json ? JSON.stringify(body) : body,
        redirect: "manual",
      });
      for (const cookie of reply.headers.getSetCookie()) jar.set(...cookie.split(";")[0].split("="));
      const text = await reply.text();
      return { status: reply.status, headers: reply.headers, body: text ? JSON.parse(text) : undefined };
    },

    signIn: ({ email, password }) => visitor.call("/api/auth/sign-in/email", { email, password }),

    isSignedIn: async () => (await visitor.call("/v1/account")).status === 200,
  };
  return visitor;
}

export async function signedInVisitor(url, person) {
  const visitor = newVisitor(url);
  const { status } = await visitor.signIn(person);
  if (status !== 200) throw new Error(`Signing in gave ${status}.`);
  return visitor;
}

export const redirect_uri = "https://app.example.com/callback";

/** An OAuth client. It registers itself unless it has a `client_id`. Nothing follows its redirects. */
export async function newApp(url, metadata = {}) {
  const { call } = newVisitor(url);
  const register = () =>
    call("/api/auth/oauth2/register", {
      client_name: "Notes app",
      redirect_uris: [redirect_uri],
      token_endpoint_auth_method: "none",
      ...metadata,
    });
  const { client_id, client_secret } = metadata.client_id ? metadata : (await register()).body;
  const code_verifier = randomBytes(32).toString("base64url");
  const post = (path, form) =>
    call(
      `/api/auth/oauth2/${path}`,
      new URLSearchParams({ client_id, ...(client_secret && { client_secret }), ...form }),
    );

  const app = {
    client_id,

    /** Where the person's browser is sent. A change to undefined leaves that parameter out. */
    async authorize(visitor, changes = {}) {
      const query = Object.entries({
        client_id,
        redirect_uri,
        response_type: "code",
        state: "the state",
        resource: `${url}/mcp`,
        code_challenge: hash("sha256", code_verifier, "base64url"),
        code_challenge_method: "S256",
        ...changes,
      }).filter(([, value]) => value !== undefined);
      const { headers } = await visitor.call(`/api/auth/oauth2/authorize?${new URLSearchParams(query)}`);
      return new URL(headers.get("location"), url);
    },

    async code(visitor, mailbox, changes = {}) {
      const { body } = await consent(visitor, await app.authorize(visitor, changes), mailbox);
      return new URL(body.url).searchParams.get("code");
    },

    exchange: (code, changes = {}) =>
      post("token", { grant_type: "authorization_code", code, code_verifier, redirect_uri, ...changes }),

    connect: async (visitor, mailbox, changes = {}) =>
      (await app.exchange(await app.code(visitor, mailbox, changes))).body,

    refresh: ({ refresh_token }, changes = {}) =>
      post("token", { grant_type: "refresh_token", refresh_token, ...changes }),

    revoke: (token) => post("revoke", { token }),
  };
  return app;
}

/** What the consent page sends. Without a mailbox it declines. */
export function consent(visitor, page, mailbox = undefined) {
  return visitor.call("/api/auth/oauth2/consent", {
    accept: mailbox !== undefined,
    mailbox_id: mailbox?.id,
    oauth_query: page.search.slice(1),
  });
}

/** The id of the mailbox that an access token opens, or the status that it is refused with. */
export async function mailboxOf(url, { access_token }) {
  const { status, body } = await newVisitor(url, { authorization: `Bearer ${access_token}` }).call(
    "/v1/mailbox",
  );
  return body.mailbox_id ?? status;
}
