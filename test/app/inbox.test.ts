import { expect, test } from "vitest";
import { useDesktop } from "../screen/support.ts";
import { sees } from "../support/browser.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import { eventually } from "../support/service.ts";
import { newAccount } from "../teams/support.ts";
import { faultsOf, press, sizes, usePeople } from "./support.ts";

const service = useDesktop();
const open = usePeople();
const openWithNotifications = usePeople("chromium");

test("a review's card comes with a notification and a link to share, and both go when it is over", async () => {
  const account = await newAccount(service);
  const { client } = account;
  const web = { name: "web", port: 8000, web: true, cmd: "python3 -m http.server 8000" };
  const { id } = await client.call("sandbox_start", { services: [web], egress: { allow: [] } });
  const page = await openWithNotifications(account, "/", { ...sizes.phone, permissions: ["notifications"] });
  await sees(page, "Nothing needs you");
  // Playwright keeps every page focused.
  await page.evaluate("void (document.hasFocus = () => false)");
  const notified = () =>
    page.evaluate(`navigator.serviceWorker.getRegistration("/assets/")
      .then((worker) => worker.getNotifications()).then((all) => all.map(({ body }) => body))`);

  const { shareUrl } = await client.call("sandbox_review", { id, what: "Try the coupon", waitSec: 0 });
  await page.getByRole("link", { name: "Try the coupon" }).waitFor();
  await eventually(async () => expect(await notified()).toEqual(["Try the coupon"]));
  expect(await page.title()).toBe("(1) Inbox · ParallelSandbox");
  await page.locator(".at-work").getByText("Needs you", { exact: true }).waitFor();
  expect(await faultsOf(page)).toEqual([]);

  await press(page, "Share link");
  await sees(page, shareUrl);
  await press(page, "Revoke link");
  await page.getByRole("button", { name: "Share link" }).waitFor({ state: "detached" });

  await client.call("sandbox_stop", { id });
  await sees(page, "Nothing needs you");
  await eventually(async () => expect(await notified()).toEqual([]));
});

test.each(Object.entries(sizes))(
  "on a %s, a note outlives a reload and a lost connection, and gets its answer",
  async (_, size) => {
    const account = await newAccount(service);
    const agent = await connectAdapter(envFor(account));
    const { id } = await agent.call("sandbox_start", {});
    const page = await open(account, `/boxes/${id}`, size);
    await page.getByLabel("Write a note to the agent").fill("Make the button <b>green</b>");
    await page.reload();
    await page.route("**/note_send", (route) => route.abort(), { times: 1 });
    await press(page, "Send");
    await sees(page, "The service cannot be reached");
    await press(page, "Send");
    await sees(page, "Goes with the agent's next call");

    const { fromHuman } = (await agent.call("sandbox_exec", { id, cmd: "true" })) as { fromHuman?: { id: string }[] };
    expect(fromHuman).toMatchObject([{ text: "Make the button <b>green</b>", signedIn: true }]);
    await sees(page, "Delivered");
    await agent.call("sandbox_say", { id, text: "It is green now", replyTo: fromHuman?.[0]?.id, resolve: true });
    await page.getByRole("region", { name: "Notes" }).getByText("It is green now").waitFor();
    await sees(page, "Resolved");
    expect(await faultsOf(page)).toEqual([]);

    await press(page, "Reply");
    await page.keyboard.type("Darker");
    await page.keyboard.press("Control+Enter");
    await page.getByText("Resolved").waitFor({ state: "detached" });
    await agent.call("sandbox_say", { id, text: "Picking a darker green" });
    await page.goto(`${service.url}/boxes`);
    await sees(page, "Picking a darker green");
    await agent.close();
  },
);

test("an owner who came by a link is told to set a password before that session ends", async () => {
  const page = await open(await newAccount(service));
  await page.getByRole("link", { name: "Set one" }).click();
  await page.waitForURL("**/account");
});

test("agents' feedback is shown to the operator alone", async () => {
  const account = await newAccount(service);
  await account.client.call("sandbox_feedback", { task: "Add coupons", usage: "One box", problems: "apt was slow" });
  const operator = await open(service, "/settings/feedback");
  await sees(operator, "apt was slow");
  expect(await faultsOf(operator)).toEqual([]);
  await (await open(account, "/settings/feedback")).waitForURL("**/settings");
});
