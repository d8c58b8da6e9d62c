import http from 'node:http';
import https from 'node:https';

/** Whether a GET of this URL returns 200 within two seconds. */
export function respondsOk(url: string, options: https.RequestOptions = {}): Promise<boolean> {
  const { get } = url.startsWith('https:') ? https : http;
  return new Promise((resolve) => {
    get(url, { ...options, agent: false, signal: AbortSignal.timeout(2000) }, (response) => {
      response.resume();
      resolve(response.statusCode === 200);
    }).on('error', () => resolve(false));
  });
}
