import {
  ClientCredentialsProvider,
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
  type FetchLike,
  fetchToken,
  OAuthError,
} from "@modelcontextprotocol/client";
import type { McpServerConfig } from "@toolyard/core/config";
import { describeNetworkError, isTransientNetworkError } from "@toolyard/core/net";
import { Fault } from "./fault.ts";

const RENEW_AFTER = 0.9;

interface Token {
  value: string;
  renewAt: number;
}

/**
 * The access token of one server, from the client credentials grant, shared by all its sessions. The secret goes only
 * to the configured issuer, whatever the server says.
 */
export class AccessTokens {
  readonly #config: NonNullable<McpServerConfig["oauth"]>;
  readonly #serverUrl: URL;
  readonly #fetch: FetchLike;
  #token: Token | undefined;
  #fetching: Promise<Token> | undefined;
  #resourceMetadataUrl: URL | undefined;

  constructor(config: NonNullable<McpServerConfig["oauth"]>, serverUrl: URL, fetch: FetchLike) {
    this.#config = config;
    this.#serverUrl = serverUrl;
    this.#fetch = fetch;
  }

  async current(): Promise<string> {
    if (this.#token && Date.now() < this.#token.renewAt) return this.#token.value;
    this.#fetching ??= this.#request().finally(() => {
      this.#fetching = undefined;
    });
    return (await this.#fetching).value;
  }

  /** The server refused `value`. Many requests may say so at once, and only the first finds it still current. */
  reject(value: string, challenge = ""): void {
    if (this.#token?.value === value) this.#token = undefined;
    const { resourceMetadataUrl } = extractWWWAuthenticateParams(
      new Response(null, { headers: { "www-authenticate": challenge } }),
    );
    this.#resourceMetadataUrl = resourceMetadataUrl ?? this.#resourceMetadataUrl;
  }

  async #request(): Promise<Token> {
    const { client_id: clientId, client_secret: clientSecret, issuer, scope } = this.#config;
    const provider = new ClientCredentialsProvider({ clientId, clientSecret, scope, expectedIssuer: issuer });
    const fetchFn = this.#fetch;
    try {
      const [metadata, resource] = await Promise.all([
        discoverAuthorizationServerMetadata(issuer, { fetchFn }),
        this.#resource(),
      ]);
      const { access_token, expires_in } = await fetchToken(provider, issuer, { metadata, resource, fetchFn });
      const lifeMs = (expires_in ?? Number.POSITIVE_INFINITY) * 1000;
      this.#token = { value: access_token, renewAt: Date.now() + lifeMs * RENEW_AFTER };
      return this.#token;
    } catch (cause) {
      // An issuer's description of an error may quote the request.
      const why = cause instanceof OAuthError ? `the issuer answered ${cause.code}` : describeNetworkError(cause);
      throw new Fault("unsent", `no OAuth token could be had: ${why}`, {
        transient: isTransientNetworkError(cause),
        cause,
      });
    }
  }

  /** The audience to ask for, if the server publishes one that covers its own URL. */
  async #resource(): Promise<string | undefined> {
    const options = { resourceMetadataUrl: this.#resourceMetadataUrl };
    try {
      const { resource } = await discoverOAuthProtectedResourceMetadata(this.#serverUrl, options, this.#fetch);
      const isOwn = checkResourceAllowed({ requestedResource: this.#serverUrl, configuredResource: resource });
      return isOwn ? resource : undefined;
    } catch {
      return undefined;
    }
  }
}
