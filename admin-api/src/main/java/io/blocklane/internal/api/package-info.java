/**
 * The REST API's request and response bodies, and a client for it. It does not depend on the server, so a caller needs
 * neither RocksDB nor Ratis.
 */
@NullMarked
package io.blocklane.internal.api;

import org.jspecify.annotations.NullMarked;
