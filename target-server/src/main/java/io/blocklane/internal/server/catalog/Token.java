package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import org.jspecify.annotations.Nullable;

/**
 * A credential for the REST API. Only the token's hash is stored.
 *
 * @param scope null for a token that reaches every volume. It is stored only while it is set
 */
public record Token(
        @JsonProperty("sha256") String sha256,
        @JsonProperty("readOnly") boolean readOnly,
        @JsonProperty("createdAt") long createdAt,

        @JsonProperty("scope") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
        String scope) {
    private static final int MAX_TOKENS = 256;

    public record Add(String name, Token token) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            if (state.tokens().containsKey(name)) {
                throw taken(name);
            }
            if (state.tokens().size() >= MAX_TOKENS) {
                throw CatalogException.conflict("a server holds at most " + MAX_TOKENS + " tokens");
            }
            return state.withToken(name, token);
        }
    }

    public record Delete(String name) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            if (!state.tokens().containsKey(Names.fold(name))) {
                throw CatalogException.notFound(
                        "there is no token " + Names.quote(name) + ": see `blocklane token list`");
            }
            return state.withToken(Names.fold(name), null);
        }
    }

    public static CatalogException taken(String name) {
        return CatalogException.conflict(
                "token '" + name + "' already exists, and cannot be shown again: delete it, or choose another name");
    }
}
