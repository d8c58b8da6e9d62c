import { randomUUID, sign, X509Certificate } from 'node:crypto';
import { loginHeader, serverCertificate, startWebServer, type WebServer } from './web-server.ts';

export const tokenIssuer = 'tokens';

/**
 * A simulated issuer of the bearer tokens that a real registry checks. The login gets all that it asks for.
 * A caller without one may only pull, and not from `private/`.
 */
export async function startTokenService(): Promise<WebServer> {
  const { cert, private: key } = await serverCertificate();
  const header = { typ: 'JWT', alg: 'ES256', x5c: [new X509Certificate(cert).raw.toString('base64')] };
  return startWebServer(({ url = '', headers: { authorization } }, response) => {
    if (authorization && authorization !== loginHeader) return void response.writeHead(401).end();
    const query = new URLSearchParams(url.split('?')[1]);
    const access = query.getAll('scope').map((scope) => {
      const [type, name = '', actions = ''] = scope.split(':');
      const ofAnyone = name.startsWith('private/') ? [] : ['pull'];
      return { type, name, actions: authorization ? actions.split(',') : ofAnyone };
    });
    const now = Math.floor(Date.now() / 1000);
    const claims = { iss: tokenIssuer, aud: query.get('service'), nbf: now, exp: now + 300, jti: randomUUID(), access };
    const signed = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    const signature = sign('sha256', Buffer.from(signed), { key, dsaEncoding: 'ieee-p1363' }).toString('base64url');
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ token: `${signed}.${signature}` }));
  });
}
