import { lazy, type ReactNode, Suspense } from "react";
import { Route, Switch } from "wouter";
import { SignInLayout } from "./access/sign-in-layout.tsx";
import { SignedIn } from "./access/signed-in.tsx";
import { HomePage } from "./home/home-page.tsx";
import { NotFound } from "./shell/page.tsx";
import { Shell } from "./shell/shell.tsx";
import { TaskPage } from "./task/task-page.tsx";
import { LiveRows } from "./tasks/task-rows.tsx";
import { TasksPage } from "./tasks/tasks-page.tsx";
import { Boundary } from "./ui/boundary.tsx";
import { Button } from "./ui/button.tsx";
import { Subject } from "./ui/subject.tsx";

// What an alert opens loads at once; the rest when it is first visited.
const SignUpPage = lazy(() => import("./access/sign-up-page.tsx"));
const ConnectPage = lazy(() => import("./access/connect-page.tsx"));
const ConsentPage = lazy(() => import("./access/consent-page.tsx"));
const NewTaskPage = lazy(() => import("./tasks/new-task-page.tsx"));
const MailboxesPage = lazy(() => import("./mailboxes/mailboxes-page.tsx"));
const MailboxPage = lazy(() => import("./mailboxes/mailbox-page.tsx"));
const SettingsPage = lazy(() => import("./settings/settings-page.tsx"));

const crashed = (
  <SignInLayout
    title="This page did not load"
    about="Intray may have been updated or be out of reach. Nothing was lost."
  >
    <Button kind="primary" onClick={() => location.reload()}>
      Reload
    </Button>
  </SignInLayout>
);

export function App(): ReactNode {
  return (
    <Boundary fallback={crashed}>
      <Suspense>
        <Switch>
          <Route path="/setup">
            <SignUpPage first />
          </Route>
          <Route path="/join">
            <SignUpPage first={false} />
          </Route>
          <Route path="/connect">
            <SignedIn>
              <ConnectPage />
            </SignedIn>
          </Route>
          <Route path="/consent">
            <SignedIn>
              <ConsentPage />
            </SignedIn>
          </Route>
          <SignedIn>
            <Shell>
              <Switch>
                <Route path="/">
                  <LiveRows>
                    <HomePage />
                  </LiveRows>
                </Route>
                <Route path="/tasks">
                  <LiveRows>
                    <TasksPage />
                  </LiveRows>
                </Route>
                <Route path="/tasks/new" component={NewTaskPage} />
                <Route path="/tasks/:id">
                  {({ id }) => (
                    <Subject id={`task ${id}`}>
                      <TaskPage taskId={id} />
                    </Subject>
                  )}
                </Route>
                <Route path="/mailboxes" component={MailboxesPage} />
                <Route path="/mailboxes/:id">
                  {({ id }) => (
                    <Subject id={`mailbox ${id}`}>
                      <MailboxPage mailboxId={id} />
                    </Subject>
                  )}
                </Route>
                <Route path="/settings" component={SettingsPage} />
                <NotFound what="page" />
              </Switch>
            </Shell>
          </SignedIn>
        </Switch>
      </Suspense>
    </Boundary>
  );
}
