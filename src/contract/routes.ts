import { type OperationName, operations } from "./catalogue.ts";
import { fileOperations } from "./files.ts";
import { type Route, routeOf } from "./operation.ts";

// These are all that a client needs from the catalogue. The build replaces this module with its values, so
// that the command line and the website start without loading any schema.

export const routes = Object.fromEntries(
  operations.map(([name, operation]) => [name, routeOf(operation)]),
) as Record<OperationName, Route>;

export const fileRoutes = {
  upload: routeOf(fileOperations.upload_file),
  download: routeOf(fileOperations.download_file),
};
