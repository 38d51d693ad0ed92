import type { Site } from "../site.ts";
import { addDiscovery, offersOAuth } from "./discovery.ts";
import { addEndpoints } from "./endpoints.ts";
import { oauthEndpoints } from "./oauth-endpoints.ts";
import { personEndpoints } from "./person-endpoints.ts";

export function addSignIn(site: Site): void {
  const oauth = offersOAuth(site.services.url);
  addEndpoints(site, oauth ? [...personEndpoints, ...oauthEndpoints] : personEndpoints);
  if (oauth) addDiscovery(site.app, site.services);
}
