"""Scripted solutions to three tasks of each application, from the tree and the public actions.

A step is an action's name and its arguments, with a target for each id. The target `a > b` is the
first line of the tree that holds `b` after the first that holds `a`.
"""

_TARGETS = {"keyboard_press": 0, "keyboard_type": 0, "drag_and_drop": 2}
SOLUTIONS = {
    "elation-clinical-records/task_e1": [
        ("click", "Johnson, Marcus"),
        ("click", "Smoker > \N{MULTIPLICATION SIGN}"),
    ],
    "elation-clinical-records/task_m6": [
        ("click", "Settings"),
        ("click", "Telehealth Visit > Edit"),
        ("click", "Visit Note Category > cat_002"),
        ("click", "Visit Note Category > generic 'Follow-Up'"),
        ("click", "button 'Save"),
    ],
    "elation-clinical-records/task_m7": [
        ("click", "Categories"),
        ("click", "button '+"),
        ("fill", "e.g. Urgent", "Behavioral Health"),
        ("click", "Count for MIPS? > clickable"),
        ("click", "button 'Save"),
    ],
    "elation-patient-communication/task_e4": [
        ("click", "Settings"),
        ("click", "Admin"),
        ("uncheck", "Allow patients to send > checkbox"),
        ("click", "Save Changes"),
    ],
    "elation-patient-communication/task_m1": [
        ("click", "👥 Patients"),
        ("fill", "Search patients", "Petrov"),
        ("click", "Petrov, Anthony"),
        ("click", "button '🌐"),
        ("click", "Send Invitation & Close"),
    ],
    "elation-patient-communication/task_m8": [
        ("click", "Settings"),
        ("click", "Billing Codes"),
        ("click", "+ Add CPT Code"),
        ("fill", "e.g., 99213", "99205"),
        ("fill", "e.g., Office visit", "Office visit, new patient, high complexity"),
        ("click", "e.g., Office visit > button 'Add"),
    ],
    "elation-prescriptions/task_e10": [
        ("click", "Montelukast > Actions"),
        ("click", "Montelukast > Temporary"),
    ],
    "elation-prescriptions/task_m1": [
        ("click", "ALLERGIES > button"),
        ("fill", "e.g., Penicillin", "Ibuprofen"),
        ("fill", "e.g., Rash", "GI bleeding"),
        ("select_option", "Severity > combobox", "Moderate"),
        ("click", "button 'Add Allergy"),
    ],
    "elation-prescriptions/task_m3": [
        ("click", "Amoxicillin > Actions"),
        ("click", "Amoxicillin > Discontinue"),
        ("click", "Select reason"),
        ("click", "Select reason > discontinue"),
        ("check", "Send a cancellation"),
        ("click", "button 'Discontinue"),
    ],
    "figma-slides/task_e1": [("click", "Competitive Landscape", "right"), ("click", "Skip")],
    "figma-slides/task_e15": [
        ("click", "button 'Share"),
        ("click", "James O'Brien > Can view"),
        ("click", "James O'Brien > Can edit"),
    ],
    "figma-slides/task_e2": [
        ("fill", "Rename deck", "Q4 2025 Strategy Update"),
        ("press", "Rename deck", "Enter"),
    ],
    "figma-text-and-typography/task_e1": [
        ("hover", "Copyright Notice"),
        ("click", "Copyright Notice > Hide"),
    ],
    "figma-text-and-typography/task_m12": [
        ("click", "Variable Font Demo"),
        ("click", "generic 'Typography"),
        ("click", "button 'Variable"),
        ("fill", "slider", "700"),
    ],
    "figma-text-and-typography/task_m5": [
        ("click", "Code Sample"),
        ("click", "generic 'Typography"),
        ("click", "JetBrains Mono"),
        ("keyboard_type", "Fira"),
        ("click", "generic 'Fira Code"),
    ],
    "gitlab-plan-and-track/task_e1": [
        ("click", "Boards"),
        ("click", "Bug Triage"),
        ("drag_and_drop", "blank screen", "StaticText 'Closed' > cursor='grab'"),
    ],
    "gitlab-plan-and-track/task_e10": [
        ("fill", "Search issues", "webhook"),
        ("click", "Add webhook support"),
        ("click", "Due date > Edit"),
        ("fill", "YYYY-MM-DD", "2026-04-30"),
        ("click", "button 'Save"),
    ],
    "gitlab-plan-and-track/task_m1": [
        ("click", "Milestones"),
        ("click", "New milestone"),
        ("fill", "textbox 'Title", "v4.4 - Integrations"),
        ("fill", "Start date", "2026-08-01"),
        ("fill", "Due date", "2026-09-30"),
        ("click", "Create milestone"),
    ],
    "gmail-accounts-and-contacts/task_e13": [
        ("click", "Linked Services"),
        ("check", "Google Ads > checkbox"),
    ],
    "gmail-accounts-and-contacts/task_m2": [
        ("click", "Create contact"),
        ("fill", "textbox 'First name", "Jordan"),
        ("fill", "textbox 'Last name", "Wells"),
        ("fill", "textbox 'Email", "jordan.wells@wellsfargo.com"),
        ("fill", "textbox 'Company", "Wells Fargo"),
        ("click", "button 'Save"),
    ],
    "gmail-accounts-and-contacts/task_m4": [
        ("hover", "Gym Buddies"),
        ("click", "Gym Buddies > button 'edit"),
        ("fill", "value='Gym Buddies", "Fitness"),
        ("click", "value='Fitness > #4285f4"),
        ("click", "button 'Save"),
    ],
    "gmail/task_e1": [("click", "Q1 Product Roadmap > ☆")],
    "gmail/task_m2": [
        ("click", "Create new label"),
        ("fill", "Enter label name", "Urgent"),
        ("click", "'Color' > #cc3333"),
        ("click", "button 'Create'"),
    ],
    "gmail/task_m4": [
        ("fill", "Search mail", "Pipeline Migration"),
        ("press", "Search mail", "Enter"),
        ("click", "main > Migration Plan", "right"),
        ("click", "Reply all > Snooze"),
        ("click", "Tomorrow"),
    ],
    "handshake-career-exploration/task_e7": [("click", "Jordan Taylor > button > button")],
    "handshake-career-exploration/task_m10": [
        ("click", "Share something"),
        ("keyboard_type", "My favorite system design resources are old postmortems."),
        ("click", "button 'Post'"),
    ],
    "handshake-career-exploration/task_m5": [
        ("click", "Career Center"),
        ("click", "button 'Schedule"),
        ("click", "Select category"),
        ("click", "Resume"),
        ("click", "Select type"),
        ("click", "Resume Review"),
        ("click", "Mar 12"),
        ("click", "11:00 AM"),
        ("click", "Select medium"),
        ("click", "In Person"),
        ("click", "Request Appointment"),
    ],
    "linear-account-settings/task_e13": [
        ("click", "Notifications"),
        ("click", "'Slack'"),
        ("click", "'Slack' > border="),
    ],
    "linear-account-settings/task_e4": [
        ("hover", "'alexmorgan'"),
        ("click", "Edit Username"),
        ("fill", "value='alexmorgan", "amorgan"),
        ("click", "button 'Save"),
    ],
    "linear-account-settings/task_m7": [
        ("click", "Preferences"),
        ("click", "'System'"),
        ("click", "Dark - Contrast"),
        ("click", "Font size > 'Default'"),
        ("click", "'Small'"),
    ],
    "paypal-my-wallet/task_e7": [
        ("click", "Preferences"),
        ("click", "Promotional Emails > clickable"),
    ],
    "paypal-my-wallet/task_m10": [
        ("click", "button 'account_balance_wallet Balance"),
        ("click", "Convert"),
        ("click", "EUR - Euro"),
        ("click", "To Currency > GBP"),
        ("fill", "Amount to Convert", "150"),
        ("click", "button 'Convert'"),
    ],
    "paypal-my-wallet/task_m2": [
        ("click", "PayPal Credit"),
        ("click", "Payment' > button 'Make"),
        ("click", "Minimum ($35"),
        ("fill", "value='35", "100"),
        ("click", "button 'Make Payment"),
    ],
    "superhuman-general/task_e13": [
        ("click", "button '⚙"),
        ("click", "Mark Done ▾"),
        ("click", "Swipe Left > Trash"),
    ],
    "superhuman-general/task_m4": [
        ("click", "Quantum Computing"),
        ("keyboard_press", "h"),
        ("click", "Next week"),
    ],
    "superhuman-general/task_m6": [
        ("click", "Snippets"),
        ("click", "New Snippet"),
        ("fill", "Snippet name", "Project Update"),
        (
            "fill",
            "Type your snippet",
            "Hi {first_name}, here is the latest update on {project_name}. "
            "Let me know if you have questions.",
        ),
        ("click", "button 'Create'"),
    ],
    "xero-invoicing/task_e13": [
        ("click", "Invoice Reminders"),
        ("check", "Second reminder > checkbox"),
    ],
    "xero-invoicing/task_e16": [
        ("click", "Invoice Settings"),
        ("fill", "value='INV-", "TAX-"),
        ("click", "button 'Save"),
    ],
    "xero-invoicing/task_m4": [
        ("click", "New Invoice"),
        ("fill", "Search contacts", "Atlas"),
        ("click", "Atlas Engineering"),
        ("click", "Select Item"),
        ("click", "Select Item > Develop"),
        ("fill", "spinbutton", "20"),
        ("click", "Save as Draft"),
    ],
}


class Solver:
    """An agent that follows the solution of its task, and gives up at a step that fails."""

    def embed(self, task, limits, environment):
        self.name = task.id.partition("/")[2]

    def release(self):
        pass

    def act(self, observation):
        steps = SOLUTIONS[self.name]
        if observation.error:
            return f"report_infeasible({observation.error!r})"
        if observation.step == len(steps):
            return "send_msg_to_user('Done')"
        action, *arguments = steps[observation.step]
        for index in range(_TARGETS.get(action, 1)):
            nodes = iter(observation.nodes)
            for part in arguments[index].split(" > "):
                found = next((node for node in nodes if part in str(node)), None)
            if found is None:
                return f"report_infeasible({f'the tree has no {arguments[index]}'!r})"
            arguments[index] = found.id
        return f"{action}({', '.join(map(repr, arguments))})"
