// Searches over HTTP with an official TypeScript SDK: typescript_client.mjs SDK URL TOKEN
const [sdk, url, token] = process.argv.slice(2);
const modules = {
  1: ["sdk/client/index.js", "sdk/client/streamableHttp.js"],
  2: ["client", "client"],
}[sdk];
const [{ Client }, { StreamableHTTPClientTransport }] = await Promise.all(
  modules.map((name) => import(`@modelcontextprotocol/${name}`)),
);

const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
const errors = [];
client.onerror = (error) => errors.push(String(error));
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
await client.listTools();
const call = { name: "frugal__search", arguments: { query: "tides" } };
const options = { onprogress: (notice) => console.log(notice.message) };
const result = await (sdk === "1"
  ? client.callTool(call, undefined, options)
  : client.callTool(call, options));
console.log(JSON.stringify({ result, errors }));
await client.close();
