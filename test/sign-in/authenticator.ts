import { generateKeyPairSync, hash, randomBytes, sign } from "node:crypto";
import { isoCBOR } from "@simplewebauthn/server/helpers";

const [present, verified, attested] = [0x01, 0x04, 0x40];

const text = (bytes) => Buffer.from(bytes).toString("base64url");
const sha256 = (data) => hash("sha256", data, "buffer");

/** A passkey and the browser around it. The website's tests use Chromium's own virtual authenticator. */
export function newAuthenticator(site) {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const id = randomBytes(16);
  let counter = 0;

  function answer(type, challenge, { origin = site, flags = present | verified }, more = []) {
    const clientData = JSON.stringify({ type, challenge, origin });
    const state = Buffer.from([flags, 0, 0, 0, ++counter]);
    const authData = Buffer.concat([sha256(new URL(site).hostname), state, ...more]);
    const wrap = (response) => ({
      id: text(id),
      rawId: text(id),
      type: "public-key",
      response: { clientDataJSON: text(clientData), ...response },
    });
    return { clientData, authData, wrap };
  }

  return {
    publicKey,

    create({ challenge }) {
      const { x, y } = publicKey.export({ format: "jwk" });
      const point = [x, y].map((half, index) => [-2 - index, Buffer.from(half, "base64url")]);
      const key = isoCBOR.encode(new Map([[1, 2], [3, -7], [-1, 1], ...point]));
      const credential = [Buffer.alloc(16), Buffer.from([0, id.length]), id, key];
      const flags = present | verified | attested;
      const { authData, wrap } = answer("webauthn.create", challenge, { flags }, credential);
      const attestation = new Map(Object.entries({ fmt: "none", attStmt: new Map(), authData }));
      return wrap({ attestationObject: text(isoCBOR.encode(attestation)), transports: ["internal"] });
    },

    /** `as` may name another `origin`, or say that the person was `unverified`. */
    get({ challenge }, as = {}) {
      const flags = as.unverified ? present : undefined;
      const { clientData, authData, wrap } = answer("webauthn.get", challenge, { ...as, flags });
      const signature = sign("sha256", Buffer.concat([authData, sha256(clientData)]), privateKey);
      return wrap({ authenticatorData: text(authData), signature: text(signature) });
    },
  };
}

/** Adds a passkey to a person's account. `sign` answers a challenge for one action. */
export async function addPasskey(person, proof = { password: person.password }) {
  const authenticator = newAuthenticator((await person.getPasskeySite()).origin);
  const credential = authenticator.create((await person.startPasskey()).options);
  const { passkeys } = await person.addPasskey({ name: "Phone", credential, ...proof });
  return {
    ...authenticator,
    id: passkeys.at(-1).passkey_id,
    sign: async (action, as = {}) => authenticator.get((await person.challengePasskey(action)).options, as),
  };
}

export async function requirePasskey(person) {
  const passkey = await addPasskey(person);
  await person.requirePasskey({ required: true, assertion: await passkey.sign({ action: "require" }) });
  return passkey;
}
