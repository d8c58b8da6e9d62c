import type { FastifyInstance } from 'fastify';
import type { Backend } from './backend.ts';
import type { UnreadResponses } from './limits/unread-responses.ts';
import { openApiRoutes } from './openapi/routes.ts';
import { readRoutes } from './rest/read-routes.ts';
import { reviewRoutes } from './rest/review-routes.ts';
import { writeRoutes } from './rest/write-routes.ts';

/**
 * Adds `/api`, `/apis`, `/openapi` and `/version`, for whatever kinds the backend has.
 * @param responses What `limitClients` returned for this server.
 */
export function kubernetesRoutes(server: FastifyInstance, backend: Backend, responses: UnreadResponses): void {
  readRoutes(server, backend, responses);
  reviewRoutes(server, backend);
  writeRoutes(server, backend);
  openApiRoutes(server, backend);
}
