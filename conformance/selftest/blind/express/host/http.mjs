// What the three listeners have in common.

import { isUtf8 } from "node:buffer";
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import express from "express";

/** @import { AddressInfo } from "node:net" */
/** @import { ErrorRequestHandler, Express, RequestHandler } from "express" */
/** @import { ZodType } from "zod" */

/** A request that is turned down, with the status to reply. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function createApp() {
  const app = express();
  app.disable("x-powered-by");
  app.disable("etag");
  app.enable("case sensitive routing");
  app.use((_req, res, next) => {
    res.set("Cache-Control", "no-store");
    next();
  });
  return app;
}

/**
 * Turns away web pages, which send an `Origin` or, after DNS rebinding, a `Host` of their own.
 * @param {string[]} names The host names under which the listener may be addressed.
 * @returns {RequestHandler}
 */
export function localOnly(names) {
  return (req, _res, next) => {
    if (req.headers.origin !== undefined) throw new Refusal(403, "Requests from web pages are not accepted.");
    const hosts = names.map((name) => `${name}:${req.socket.localPort}`);
    if (!hosts.includes(req.headers.host ?? "")) throw new Refusal(403, "The Host header is not this listener's.");
    next();
  };
}

export function newToken() {
  return randomBytes(32).toString("base64url");
}

/**
 * @param {string} token
 * @returns {RequestHandler}
 */
export function requireToken(token) {
  const expected = Buffer.from(`Bearer ${token}`);
  return (req, _res, next) => {
    const given = Buffer.from(req.headers.authorization ?? "");
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
      throw new Refusal(401, "The token is missing or wrong.");
    }
    next();
  };
}

/**
 * Reads a body that is declared as JSON and written in UTF-8.
 * @param {number} limit The most bytes that it may have.
 * @returns {RequestHandler}
 */
export function jsonBody(limit) {
  const read = express.json({
    limit,
    verify(_req, _res, bytes) {
      if (bytes.length === 0 || !isUtf8(bytes)) throw new Refusal(400, "The body is not JSON in UTF-8.");
    },
  });
  return (req, res, next) => {
    const type = req.headers["content-type"]?.split(";")[0].trim().toLowerCase();
    if (type !== "application/json") throw new Refusal(415, "The body has to be application/json.");
    read(req, res, next);
  };
}

/**
 * @template T
 * @param {ZodType<T>} schema
 * @param {unknown} value
 * @returns {T}
 */
export function validate(schema, value) {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  throw new Refusal(400, `${path.join(".") || "request"}: ${message}`);
}

/** @type {RequestHandler} */
export function wrongMethod() {
  throw new Refusal(405, "This path does not take that method.");
}

/** @type {RequestHandler} */
export function notFound() {
  throw new Refusal(404, "There is no such path.");
}

/**
 * @param {(message: string) => object} toBody Builds the body of a refusal.
 * @returns {ErrorRequestHandler}
 */
export function replyToErrors(toBody) {
  return (error, _req, res, next) => {
    if (res.headersSent) return next(error);
    const refused = error.status >= 400 && error.status < 500;
    if (!refused) console.error(error);
    res.status(refused ? error.status : 500).json(toBody(refused ? error.message : "The host has failed."));
  };
}

/**
 * @param {Express} app
 * @param {number} port Zero for any free port.
 */
export async function listen(app, port = 0) {
  const server = createServer(app).listen(port, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
